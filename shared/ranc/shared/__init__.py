"""What both ends need: messages, TLS, the audit log, id matching, file reading and errors."""
