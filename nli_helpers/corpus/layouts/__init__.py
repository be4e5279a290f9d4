"""One small reader a layout. A reader of folders gives None where the files are not its own."""
