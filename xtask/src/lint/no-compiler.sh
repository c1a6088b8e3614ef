#!/bin/sh
# Stands in for another platform's C compiler and archiver. A type check links nothing, so the build
# scripts of dependencies need only find the files that they asked for.
for argument in "$@"; do
  case $argument in
    *"${OUT_DIR:?}"/*.o | *"$OUT_DIR"/*.a) : >"$OUT_DIR${argument#*"$OUT_DIR"}" ;;
  esac
done
