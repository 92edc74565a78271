"""The error that users can mend themselves."""


class InputError(ValueError):
    """A fault in a file, a setting or the surroundings. Its message names the cause and the fix.

    The stages and the command line print it as one line, without a traceback.
    """
