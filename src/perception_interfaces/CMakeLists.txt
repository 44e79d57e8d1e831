cmake_minimum_required(VERSION 3.22)
project(perception_interfaces)

include(cmake/interface_package.cmake)
