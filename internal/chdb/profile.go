package chdb

// NoFsyncProfile is a profile that makes DDL faster. Table definitions still persist after kill -9, but not after a power failure.
const NoFsyncProfile = "<fsync_metadata>0</fsync_metadata>"
