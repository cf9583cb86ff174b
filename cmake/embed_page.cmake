# Joins the files of the HTML report's page, and makes C strings of them. It is run as a script,
# with FILES (the template first, and the others in their order) and OUTPUT.
list(POP_FRONT FILES template)
file(READ ${template} page)
foreach(path ${FILES})
	file(READ ${path} text)
	if(path MATCHES "\\.css$")
		string(APPEND STYLE "${text}\n")
	else()
		string(APPEND SCRIPT "${text}\n")
	endif()
endforeach()

# embed(NAME TEXT): C11 promises no string literal of more than 4095 characters, so it is an array.
function(embed name text)
	string(CONFIGURE "${text}" text @ONLY)
	string(HEX "${text}" digits)
	string(REGEX REPLACE ".." "'\\\\x\\0'," bytes ${digits})
	file(APPEND ${OUTPUT} "const char ${name}[] = { ${bytes} 0 };\n")
endfunction()

string(REGEX MATCH "^(.*)@DATA@(.*)$" page "${page}")
set(after "${CMAKE_MATCH_2}")
file(WRITE ${OUTPUT} "")
embed(html_before_data "${CMAKE_MATCH_1}")
embed(html_after_data "${after}")
