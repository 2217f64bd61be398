//go:build linux || darwin

package older

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// decodeFrames decompresses frames with the engine, by attaching them as the data file of a TinyLog table of bytes.
func (e *engine) decodeFrames(frames []byte) ([]byte, error) {
	name := "frames_" + rand.Text()
	table := "default." + name
	dir, err := e.execStatements("RawBLOB", "CREATE TABLE "+table+" (b UInt8) ENGINE = TinyLog",
		"SELECT data_paths[1] FROM system.tables WHERE database = 'default' AND name = '"+name+"'")
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = e.execStatements("Null", "DROP TABLE "+table+" SYNC") }()
	sizes := fmt.Appendf(nil, `{"clickhouse":{"b%%2Ebin":{"size":"%d"}}}`, len(frames))
	err = errors.Join(os.WriteFile(filepath.Join(string(dir), "b.bin"), frames, 0o600), os.WriteFile(filepath.Join(string(dir), "sizes.json"), sizes, 0o600))
	if err != nil {
		return nil, err
	}
	return e.execStatements("RowBinary", "DETACH TABLE "+table+" SYNC", "ATTACH TABLE "+table, "SELECT b FROM "+table+" SETTINGS max_threads = 1")
}
