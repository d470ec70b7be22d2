# FERRY_PYTHON: the tests of whole programs compare with NumPy. Without it they are skipped.
AC_DEFUN([FERRY_PYTHON], [
AC_ARG_VAR([PYTHON], [a Python 3 with NumPy, for the tests only])
AC_MSG_CHECKING([for a Python with NumPy])
ferry_python=
for ferry_modules in numpy,scipy,h5py numpy,scipy numpy; do
  for ferry_name in ${PYTHON:-python3 /usr/bin/python3 python}; do
    if test -z "$ferry_python" && $ferry_name -c "import $ferry_modules" 2>/dev/null; then
      ferry_python=`command -v $ferry_name`
    fi
  done
done
PYTHON=$ferry_python
AC_MSG_RESULT([${PYTHON:-none}])
ferry_summary_python="those that need Python with NumPy will be skipped"
test -n "$PYTHON" && ferry_summary_python="compare with NumPy in $PYTHON"
])
