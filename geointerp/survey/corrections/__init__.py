"""Each correction takes a survey and gives one back, changed only if it shows that fault."""
