mod honeykrisp;
mod rules;
