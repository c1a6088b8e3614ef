#!/bin/sh
# Stands in for another platform's C compiler and archiver. A type check links nothing, so the build
# scripts of dependencies need only find the files that they asked for.
for argument in "$@"; do
  file=/${argument#*/}
  case $file in
    *.o | *.a | *.lib) [ -e "$file" ] || : >"$file" ;;
  esac
done
