__version__ = "0.3.post1"


def main():
    print(__version__)
