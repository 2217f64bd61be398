//go:build linux || darwin

package older

import (
	"bytes"
	"errors"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/chsink/chsink/internal/chdb"
)

// engine is the library's C interface.
type engine struct {
	argv []*byte

	connect       func(argc int32, argv **byte) *uintptr
	disconnect    func(connection *uintptr)
	query         func(handle uintptr, sql string, sqlBytes int, format string, formatBytes int) (result uintptr)
	resultError   func(result uintptr) string
	resultBuffer  func(result uintptr) *byte
	resultLength  func(result uintptr) int
	destroyResult func(result uintptr)
}

func loadEngine(library string, flags []string) (*engine, error) {
	argv, err := syscall.SlicePtrFromStrings(append([]string{"clickhouse"}, flags...))
	if err != nil {
		return nil, err
	}
	e := &engine{argv: argv}
	var handleSignals func(enabled int32)
	if err := chdb.BindFunctions(library, map[string]any{
		"chdb_set_signal_handlers_enabled": &handleSignals, "chdb_connect": &e.connect, "chdb_close_conn": &e.disconnect,
		"chdb_query_n": &e.query, "chdb_result_error": &e.resultError, "chdb_result_buffer": &e.resultBuffer,
		"chdb_result_length": &e.resultLength, "chdb_destroy_query_result": &e.destroyResult,
	}); err != nil {
		return nil, err
	}
	handleSignals(0) // the library's handlers would replace Go's
	// The engine stops when its last connection closes, so this connection stays open.
	_, err = e.openConnection()
	return e, err
}

func (e *engine) openConnection() (*uintptr, error) {
	if connection := e.connect(int32(len(e.argv)-1), &e.argv[0]); connection != nil {
		return connection, nil
	}
	return nil, errors.New("chdb_connect failed")
}

// execStatements runs statements until one fails, and returns the result of the last statement.
//
// Each call opens a connection, which takes under a millisecond. A reused connection would keep its settings, the output of a failed
// query, and that query's row in system.processes.
func (e *engine) execStatements(format string, statements ...string) (output []byte, err error) {
	runtime.LockOSThread() // the engine keeps a query's state with its thread
	defer runtime.UnlockOSThread()
	connection, err := e.openConnection()
	if err != nil {
		return nil, err
	}
	defer e.disconnect(connection)
	for _, sql := range statements {
		result := e.query(*connection, sql, len(sql), format, len(format))
		output = bytes.Clone(unsafe.Slice(e.resultBuffer(result), e.resultLength(result)))
		failure := e.resultError(result)
		e.destroyResult(result)
		if failure != "" {
			return nil, errors.New(failure)
		}
	}
	return output, nil
}
