pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Each test_*.c is one program. It may include private headers, as "module/header.h".
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
add_library(test_support STATIC support.c subject.c)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC bergd_daemon PkgConfig::cmocka PkgConfig::sqlite3 m)
foreach(source ${programs})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
