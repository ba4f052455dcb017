#!/usr/bin/env python
import sys

from portal.cli.manage import manage

if __name__ == "__main__":
    manage(sys.argv[1:])
