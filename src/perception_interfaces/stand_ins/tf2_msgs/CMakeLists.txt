# Built only where the real package is absent. colcon does not look for packages inside another one.
cmake_minimum_required(VERSION 3.22)
project(tf2_msgs)

include(../../cmake/interface_package.cmake)
