//go:build linux || darwin

package chdb

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// installFakeNPM adds an npm script that returns a small package to PATH, and returns the package's Release.
func installFakeNPM(t *testing.T) Release {
	t.Helper()
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	entries := tar.NewWriter(packed)
	for _, name := range []string{"index.js", libraryFile} {
		require.NoError(t, entries.WriteHeader(&tar.Header{Name: "package/" + name, Size: int64(len(name))}))
		_, err := io.WriteString(entries, name)
		require.NoError(t, err)
	}
	require.NoError(t, entries.Close())
	require.NoError(t, packed.Close())

	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "npm.tgz"), archive.Bytes(), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(bin, "npm"), []byte("#!/bin/sh\nsleep 0.1; cp \"$0.tgz\" . && echo npm.tgz\n"), 0o700))
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	digest := sha512.Sum512(archive.Bytes())
	return Release{Name: "engine", Version: "1", Integrity: "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
}

func TestEnsureCachedDownloadsOnce(t *testing.T) {
	r, dir := installFakeNPM(t), t.TempDir()
	logs := make([]strings.Builder, 4)
	var group errgroup.Group
	for i := range logs {
		group.Go(func() error {
			_, err := r.ensureCached(t.Context(), dir, &logs[i])
			return err
		})
	}
	require.NoError(t, group.Wait())

	downloads := 0
	for i := range logs {
		downloads += strings.Count(logs[i].String(), "downloading the ClickHouse engine")
	}
	require.Equal(t, 1, downloads)
	content, err := os.ReadFile(filepath.Join(dir, libraryFile))
	require.NoError(t, err)
	require.Equal(t, libraryFile, string(content))
	require.NoDirExists(t, filepath.Join(dir, "download"))
}

func TestEnsureCachedWrongDigest(t *testing.T) {
	r, dir := installFakeNPM(t), t.TempDir()
	r.Integrity = "sha512-other"
	_, err := r.ensureCached(t.Context(), dir, io.Discard)
	require.ErrorContains(t, err, "not the pinned sha512-other")
	require.NotErrorIs(t, err, ErrUnavailable)
	require.NoFileExists(t, filepath.Join(dir, libraryFile))
}

func TestEnsureCachedMissingNPM(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Release{}.ensureCached(t.Context(), t.TempDir(), io.Discard)
	require.ErrorIs(t, err, ErrUnavailable)
	require.ErrorContains(t, err, "npm")
}
