//go:build unix

package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOpenRejectFilePermissions(t *testing.T) {
	created, existing := filepath.Join(t.TempDir(), "created"), filepath.Join(t.TempDir(), "existing")
	require.NoError(t, os.WriteFile(existing, nil, 0o600))
	require.NoError(t, os.Chmod(existing, 0o666))
	for _, path := range []string{created, existing} {
		file, err := openRejectFile(path)
		require.NoError(t, err)
		require.NoError(t, file.Close())
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, fs.FileMode(0o600), info.Mode(), path)
	}
}
