
mod protocol;
mod text;
