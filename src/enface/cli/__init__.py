"""The command line: a file a command, each a thin shell over a public function."""
