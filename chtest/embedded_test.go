//go:build linux || darwin

package chtest

import (
	"bufio"
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/net"
	psutil "github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"
)

// isolateEmbeddedBackend forces the embedded backend, and returns the temporary directory that the backend will use.
func isolateEmbeddedBackend(t *testing.T) string {
	t.Helper()
	tmp := t.TempDir()
	t.Setenv("CHTEST_BACKEND", "embedded")
	t.Setenv("TMPDIR", tmp)
	return tmp
}

// listLeakedResources returns chtest's files in tmp, and the processes whose command line contains tmp.
func listLeakedResources(t *testing.T, tmp string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(tmp, "chtest-*"))
	require.NoError(t, err)
	processes, err := psutil.Processes()
	require.NoError(t, err)
	for _, p := range processes {
		if line, _ := p.Cmdline(); strings.Contains(line, tmp) {
			found = append(found, line)
		}
	}
	return found
}

func TestStartEmbeddedSocketsAndCleanup(t *testing.T) {
	tmp := isolateEmbeddedBackend(t)
	server := startPrivateServer(t, Config{})
	db := server.Database("default")
	runtime.GC()

	sockets, err := net.ConnectionsPid("inet", int32(server.process.(*engine).child.PID()))
	require.NoError(t, err)
	require.Len(t, sockets, 2)
	for _, socket := range sockets {
		require.True(t, netip.MustParseAddr(socket.Laddr.IP).IsLoopback(), socket)
	}

	path := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte("1\n2\n"), 0o600))
	require.Equal(t, "3", mustQuery(t, db, "SELECT sum(c1) FROM file('"+path+"', CSV)"))

	require.Len(t, listLeakedResources(t, tmp), 3) // the directory, the engine and the cleaner
	require.NoError(t, server.Close())
	require.Empty(t, listLeakedResources(t, tmp))
}

func TestNewServerFailureCleansUp(t *testing.T) {
	tmp := isolateEmbeddedBackend(t)
	notLibrary := filepath.Join(t.TempDir(), "text.so")
	require.NoError(t, os.WriteFile(notLibrary, []byte("text"), 0o600))
	for message, c := range map[string]struct {
		config  Config
		library string
	}{
		"config.xml":    {config: Config{XML: "<open>"}},
		"users.xml":     {config: Config{Users: "<open>"}},
		"Mars/Olympus":  {config: Config{TimeZone: "Mars/Olympus"}},
		"CHDB_LIB_PATH": {library: notLibrary + ".absent"},
		"text.so":       {library: notLibrary},
	} {
		t.Run(message, func(t *testing.T) {
			if c.library != "" {
				t.Setenv("CHDB_LIB_PATH", c.library)
			}
			_, err := NewServer(t.Context(), c.config)
			require.ErrorContains(t, err, message)
			require.Empty(t, listLeakedResources(t, tmp))
		})
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := NewServer(cancelled, Config{})
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, listLeakedResources(t, tmp))
}

const parentVariable = "CHTEST_TEST_PARENT"

// runParentProcess never closes its server, and queries the server after Ctrl-C.
func runParentProcess(t *testing.T, killServer bool) {
	interrupted, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	server, err := NewServer(t.Context(), Config{})
	require.NoError(t, err)
	if killServer {
		require.NoError(t, server.Kill())
	}
	fmt.Println("ready")
	<-interrupted.Done()
	fmt.Println(mustQuery(t, server.Database("default"), "SELECT 'answered' WHERE NOT sleep(0.2)"))
}

func TestNewServerExitsWithParent(t *testing.T) {
	if state := os.Getenv(parentVariable); state != "" {
		runParentProcess(t, state == "killed")
		return
	}
	for name, c := range map[string]struct {
		server string
		signal syscall.Signal
		output string
	}{
		"Ctrl-C":             {"running", syscall.SIGINT, "answered"},
		"kill -9":            {"running", syscall.SIGKILL, ""},
		"kill -9 after Kill": {"killed", syscall.SIGKILL, ""},
	} {
		t.Run(name, func(t *testing.T) {
			tmp := isolateEmbeddedBackend(t)
			parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestNewServerExitsWithParent$")
			parent.Env = append(os.Environ(), parentVariable+"="+c.server)
			parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			stdout, err := parent.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, parent.Start())
			lines := bufio.NewScanner(stdout)
			lines.Scan()
			require.Equal(t, "ready", lines.Text())
			require.NotEmpty(t, listLeakedResources(t, tmp))

			require.NoError(t, syscall.Kill(-parent.Process.Pid, c.signal))
			lines.Scan()
			require.Equal(t, c.output, lines.Text())
			require.Equal(t, c.signal == syscall.SIGINT, parent.Wait() == nil)
			require.Eventually(t, func() bool { return len(listLeakedResources(t, tmp)) == 0 }, 30*time.Second, 20*time.Millisecond)
		})
	}
}
