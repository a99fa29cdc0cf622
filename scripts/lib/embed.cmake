# cmake -DFOLDER=... -DOUTPUT=... -P embed.cmake: writes the table that console_files.h declares.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(source "#include \"console_files.h\"\n\nconst struct console_file console_files[] = {\n")
foreach(name ${names})
    file(READ ${FOLDER}/${name} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND source "    { \"${name}\", (const unsigned char[]){ ${bytes} 0 } },\n")
endforeach()
file(WRITE ${OUTPUT} "${source}    { 0 },\n};\n")
