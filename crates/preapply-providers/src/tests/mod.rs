mod connections;
mod secrets;
