// Package chdb downloads ClickHouse's engine library and runs it in a child process.
package chdb

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const libraryFile = "libchdb.so"

// ErrUnavailable means that the engine cannot be obtained on this machine, as opposed to an engine that fails.
var ErrUnavailable = errors.New("not available")

// Release is an npm package that contains the engine library.
type Release struct {
	Name, Version string
	Integrity     string // the output of `npm view NAME@VERSION dist.integrity`
}

// FetchLibrary returns the library's path in the user's cache directory. The first call downloads the library, and writes a notice to log.
func (r Release) FetchLibrary(ctx context.Context, log io.Writer) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return r.ensureCached(ctx, filepath.Join(cache, "chtest", filepath.Base(r.Name)+"-"+r.Version), log)
}

// ensureCached downloads the library into dir under a file lock, unless the library exists. The file appears atomically, after the digest check.
func (r Release) ensureCached(ctx context.Context, dir string, log io.Writer) (string, error) {
	path := filepath.Join(dir, libraryFile)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	defer func() { _ = lock.Close() }()
	if locked, _ := lock.TryLock(); !locked {
		_, _ = fmt.Fprintln(log, "chtest: waiting for another process to download the ClickHouse engine")
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return "", err
		}
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, r.downloadLibrary(ctx, path, log)
}

func (r Release) downloadLibrary(ctx context.Context, path string, log io.Writer) error {
	npm, err := exec.LookPath("npm")
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	// The fixed name lets the next download delete the files of a killed download.
	workDir := filepath.Join(filepath.Dir(path), "download")
	if err := errors.Join(os.RemoveAll(workDir), os.Mkdir(workDir, 0o755)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(workDir) }()

	spec := r.Name + "@" + r.Version
	_, _ = fmt.Fprintf(log, "chtest: downloading the ClickHouse engine, once (npm pack %s, about 180 MB) to %s\n", spec, path)
	pack := exec.CommandContext(ctx, npm, "pack", "--loglevel=error", spec)
	pack.Dir = workDir
	var stderr strings.Builder
	pack.Stderr = &stderr
	name, err := pack.Output()
	if err != nil {
		return fmt.Errorf("%w: npm pack %s: %w: %s", ErrUnavailable, spec, err, strings.TrimSpace(stderr.String()))
	}
	archive, err := os.Open(filepath.Join(workDir, strings.TrimSpace(string(name))))
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	if err := r.verifyDigest(archive); err != nil {
		return err
	}
	unpacked := filepath.Join(workDir, libraryFile)
	if err := unpackLibrary(archive, unpacked); err != nil {
		return fmt.Errorf("unpack %s: %w", spec, err)
	}
	return os.Rename(unpacked, path)
}

// verifyDigest also rewinds archive.
func (r Release) verifyDigest(archive io.ReadSeeker) error {
	digest := sha512.New()
	if _, err := io.Copy(digest, archive); err != nil {
		return err
	}
	if actual := "sha512-" + base64.StdEncoding.EncodeToString(digest.Sum(nil)); actual != r.Integrity {
		return fmt.Errorf("the download of %s has digest %s, not the pinned %s: check npm's registry setting", r.Name, actual, r.Integrity)
	}
	_, err := archive.Seek(0, io.SeekStart)
	return err
}

func unpackLibrary(archive io.Reader, path string) error {
	decompressed, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	entries := tar.NewReader(decompressed)
	for {
		entry, err := entries.Next()
		if err != nil {
			return fmt.Errorf("find %s: %w", libraryFile, err)
		}
		if entry.Name == "package/"+libraryFile {
			break
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, entries)
	return errors.Join(err, file.Sync(), file.Close())
}
