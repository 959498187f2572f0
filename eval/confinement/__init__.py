"""Whether a command under `sekimori run` can reach what lies outside its sandbox."""
