# The owner fills in the first three.
homepage: "REPOSITORY_ADDRESS"
main_repo: "REPOSITORY_ADDRESS"
primary_contact: "CONTACT_ADDRESS"
language: c
base_os_version: ubuntu-24-04
fuzzing_engines:
  - libfuzzer
# MemorySanitizer would need every dependency built with it.
sanitizers:
  - address
  - undefined
