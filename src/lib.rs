
mod audit;
mod live;
mod output;
mod protocol;
mod rules;
mod text;
