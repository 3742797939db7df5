"""The yardsticks: the vendor's libraries, timed by the method that Hone's tuner uses.

Each of `pytorch`, `cudnn`, `cublaslt` and `ceilings` has a class `Contender(problem, guard)`:
  prepare()       yields after each step of compiling and loading; runs beside other processes
  measure(timer)  returns a row of times in microseconds; runs with the machine to itself
"""
