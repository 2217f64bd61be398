//go:build linux || darwin

package chtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/chsink/chsink/internal/chdb"
)

const roleEngine = "engine"

func init() { chdb.ServeRole(roleEngine, runEngine) }

var releases = map[string]chdb.Release{
	"linux/amd64": {
		Name:      "@chdb/lib-linux-x64-gnu",
		Version:   "26.7.3-stable.1",
		Integrity: "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==",
	},
}

// findLibrary returns the absolute path of the engine library.
func findLibrary(ctx context.Context, log io.Writer) (string, error) {
	if path := os.Getenv("CHDB_LIB_PATH"); path != "" {
		info, err := os.Stat(path)
		if err != nil {
			return "", fmt.Errorf("CHDB_LIB_PATH: %w", err)
		}
		if info.IsDir() {
			return "", fmt.Errorf("CHDB_LIB_PATH: %s is a directory; set it to the library file", path)
		}
		return filepath.Abs(path)
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	release, ok := releases[platform]
	if !ok {
		return "", fmt.Errorf("%w: no download is pinned for %s, so CHDB_LIB_PATH is required", errUnavailable, platform)
	}
	return release.FetchLibrary(ctx, log)
}

// engine is `clickhouse local` with both listeners, in a child process.
type engine struct {
	library string
	ports   portPair // if zero, assigned at the first start
	child   *chdb.Process
}

func startEmbedded(ctx context.Context, config Config) (*Server, error) {
	library, err := findLibrary(ctx, config.Log)
	if err != nil {
		return nil, err
	}
	child, err := chdb.NewProcess(chdb.Config{XML: config.XML, Users: config.Users, Profile: config.profile, TimeZone: config.TimeZone})
	if err != nil {
		return nil, err
	}
	e := &engine{library: library, ports: config.ports, child: child}
	if err := e.start(ctx); err != nil {
		return nil, errors.Join(err, e.remove())
	}
	return newLocalServer(e, e.ports), nil
}

func (e *engine) start(ctx context.Context) error {
	args := append([]string{e.library}, e.child.BuildFlags()...)
	line, err := e.child.Start(ctx, roleEngine, append(args,
		"--interactive", // otherwise the engine aborts on any failed connection
		"--listen_host="+loopback,
		fmt.Sprint("--tcp_port=", e.ports.native),
		fmt.Sprint("--http_port=", e.ports.http),
		"--query", `SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
			SELECT getServerPort('tcp_port'), getServerPort('http_port') INTO OUTFILE '`+chdb.PortsFile+`' FORMAT TSV;
			SELECT count() FROM file('/dev/stdin', LineAsString)`,
	))
	if err != nil {
		return err
	}
	_, err = fmt.Sscan(line, &e.ports.native, &e.ports.http)
	return err
}

func (e *engine) kill() error   { return e.child.Kill() }
func (e *engine) remove() error { return e.child.Remove() }

// runEngine runs `clickhouse local`. args is the library path followed by the command-line arguments.
func runEngine(args []string) error {
	var (
		run         func(argc int32, argv **byte) uintptr
		resultError func(result uintptr) string
	)
	if err := chdb.BindFunctions(args[0], map[string]any{"chdb_query_cmdline": &run, "chdb_result_error": &resultError}); err != nil {
		return err
	}
	argv, err := syscall.SlicePtrFromStrings(append([]string{"clickhouse"}, args[1:]...))
	if err != nil {
		return err
	}
	result := run(int32(len(argv)-1), &argv[0])
	runtime.KeepAlive(argv)
	if text := resultError(result); text != "" {
		return errors.New(text)
	}
	return nil
}
