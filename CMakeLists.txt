cmake_minimum_required(VERSION 3.28.0)

project(CSliceGen)

set(EXTENSION_CONTRIBUTORS "The CSliceGen maintainers")
set(EXTENSION_DESCRIPTION "Carries an abdominal CT slice to a target vertebral level and measures its muscle and fat. For research use.")
set(EXTENSION_DEPENDS "PyTorch")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(CSliceGen)

# Listed from here: paths that climb out of the module's folder are silently left out of the install.
file(GLOB_RECURSE library RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS CSliceGenLib/*.py)
file(GLOB_RECURSE resources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS Resources/*)
slicerMacroBuildScriptedModule(NAME CSliceGenLib SCRIPTS ${library} RESOURCES ${resources})

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
