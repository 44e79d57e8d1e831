cmake_minimum_required(VERSION 3.22)
project(perception NONE)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)

get_filename_component(checkout "${PROJECT_SOURCE_DIR}" REALPATH)
get_filename_component(checkout "${checkout}/../.." ABSOLUTE)

foreach(package perception perception_sim perception_core)
  ament_python_install_package(${package} PACKAGE_DIR "${checkout}/src/${package}")
endforeach()

install(DIRECTORY "${checkout}/launch" "${checkout}/config" "${checkout}/models" DESTINATION share/${PROJECT_NAME})
# For the stand-in types, which are built at run time where the real packages are absent.
install(DIRECTORY "${checkout}/src/perception_interfaces/" DESTINATION share/${PROJECT_NAME}/interfaces)

function(add_launcher name command)
  configure_file(launcher.sh.in launchers/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  foreach(destination lib/${PROJECT_NAME} ${ARGN})
    install(PROGRAMS "${PROJECT_BINARY_DIR}/launchers/${name}" DESTINATION ${destination})
  endforeach()
endfunction()

add_launcher(perception "perception" bin)

file(GLOB modules CONFIGURE_DEPENDS nodes/*.py)
foreach(module IN LISTS modules)
  file(STRINGS "${module}" runnable REGEX "^if __name__ == \"__main__\":")
  if(runnable)
    get_filename_component(node "${module}" NAME_WE)
    add_launcher(${node} "python -m perception.environment perception.nodes.${node}")
  endif()
endforeach()

ament_package()
