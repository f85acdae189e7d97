import signal

# A background job ignores Ctrl-C and passes that on, so the tests that send it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
