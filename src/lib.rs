
mod audit;
mod protocol;
mod rules;
mod text;
