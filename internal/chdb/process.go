//go:build linux || darwin

package chdb

// A Process is two copies of this binary: the engine, and a cleaner that deletes the engine's directory.
// Both detect the parent's exit by EOF on stdin, which the kernel closes even after kill -9.
//   - Only the parent holds the write end of the engine's stdin. The engine kills itself on EOF.
//   - The parent and the engine hold the write end of the cleaner's stdin, so the directory is deleted only after both have closed it.
//   - Each child has its own session and does not receive Ctrl-C, so the parent can still clean up on the server after that signal.
//   - The children's streams are files and nothing waits in the background, so no goroutine runs.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
)

const (
	// PortsFile is the file in the engine's working directory to which the engine writes its ports once it listens.
	PortsFile = "ports"

	logFile      = "engine.log"
	startTimeout = 2 * time.Minute
)

// openProcesses prevents the garbage collector from closing the pipes of an open Process.
var openProcesses sync.Map

// Config configures an engine.
type Config struct {
	XML      string // extra elements inside <clickhouse>
	Users    string // extra elements inside <users>
	Profile  string // extra elements inside the default profile
	TimeZone string
}

// Process is a data directory and the child process that runs the engine on it.
type Process struct {
	dir, timeZone   string
	cleaner, engine *childProcess
}

// NewProcess creates the directory. [Process.Start] starts the engine.
func NewProcess(config Config) (*Process, error) {
	dir, err := filepath.Abs(filepath.Join(os.TempDir(), "chtest-"+rand.Text()))
	if err != nil {
		return nil, err
	}
	p := &Process{dir: dir, timeZone: config.TimeZone}
	// The cleaner starts first, so that the directory cannot leak.
	p.cleaner, err = spawnChild(roleCleaner, []string{dir}, os.Pipe, func(*exec.Cmd) {})
	if err != nil {
		return nil, err
	}
	openProcesses.Store(p, nil)
	if err := p.writeConfig(config); err != nil {
		return nil, errors.Join(err, p.Remove())
	}
	return p, nil
}

// writeConfig makes `clickhouse local` behave like a server: Atomic databases, users and persistent logs.
func (p *Process) writeConfig(config Config) error {
	if err := os.Mkdir(p.dir, 0o700); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(p.dir, "db", "metadata"), 0o700); err != nil {
		return err
	}
	const attach = "ATTACH DATABASE _ UUID '00000000-0000-4000-8000-00000000000%d' ENGINE = Atomic\n"
	for name, text := range map[string]string{
		"db/metadata/system.sql":  fmt.Sprintf(attach, 1),
		"db/metadata/default.sql": fmt.Sprintf(attach, 2),
		// The first of two elements with the same name takes effect, so the caller's elements come first.
		"config.xml": "<clickhouse>" + config.XML + `<users_config>users.xml</users_config><query_log/><part_log/>
			<default_database></default_database><database>default</database></clickhouse>`,
		"users.xml": `<clickhouse><profiles><default>` + config.Profile + `<mutations_sync>0</mutations_sync></default></profiles>
			<users>` + config.Users + `<default><password></password><profile>default</profile>
			<access_management>1</access_management></default></users></clickhouse>`,
	} {
		if err := os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// BuildFlags returns the engine's command-line arguments for this directory.
func (p *Process) BuildFlags() []string {
	return []string{"--config-file=" + filepath.Join(p.dir, "config.xml"), "--path=" + filepath.Join(p.dir, "db")}
}

// Start runs the function that [ServeRole] registered for role, and returns the line in PortsFile.
func (p *Process) Start(ctx context.Context, role string, args []string) (ports string, err error) {
	if err := os.RemoveAll(filepath.Join(p.dir, PortsFile)); err != nil {
		return "", err
	}
	log, err := os.Create(filepath.Join(p.dir, logFile))
	if err != nil {
		return "", err
	}
	defer func() { _ = log.Close() }()
	exitReader, exitWriter, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer func() { _ = exitReader.Close() }()
	p.engine, err = spawnChild(role, args, openTerminal, func(cmd *exec.Cmd) {
		cmd.Dir = p.dir
		cmd.Env = append(cmd.Env, "TZ="+p.timeZone)
		cmd.Stdout, cmd.Stderr = log, log
		cmd.ExtraFiles = []*os.File{p.cleaner.stdin, exitWriter}
	})
	_ = exitWriter.Close()
	if err != nil {
		return "", err
	}
	if ports, err = p.waitForPorts(ctx, exitReader); err != nil {
		return "", errors.Join(err, p.Kill())
	}
	return ports, nil
}

// waitForPorts waits until the engine listens, or until EOF on exitReader shows that the engine has exited.
func (p *Process) waitForPorts(ctx context.Context, exitReader *os.File) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for ctx.Err() == nil {
		text, _ := os.ReadFile(filepath.Join(p.dir, PortsFile))
		if line, isComplete := strings.CutSuffix(string(text), "\n"); isComplete {
			return line, nil
		}
		if err := exitReader.SetReadDeadline(time.Now().Add(10 * time.Millisecond)); err != nil {
			return "", err
		}
		if _, err := exitReader.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
			return "", fmt.Errorf("the engine did not start: %s", p.ReadLog())
		}
	}
	return "", fmt.Errorf("wait for the engine: %w", ctx.Err())
}

// ReadLog returns what the engine has printed since its latest start.
func (p *Process) ReadLog() string {
	log, _ := os.ReadFile(filepath.Join(p.dir, logFile))
	return strings.TrimSpace(string(log))
}

// PID is the running engine's process id.
func (p *Process) PID() int { return p.engine.cmd.Process.Pid }

// Kill sends SIGKILL to the engine, if it is running, and keeps the directory.
func (p *Process) Kill() error {
	if p.engine == nil {
		return nil
	}
	if err := p.engine.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	_ = p.engine.closeAndWait() // the error only reports the signal
	p.engine = nil
	return nil
}

// Remove kills the engine and deletes the directory.
func (p *Process) Remove() error {
	defer openProcesses.Delete(p)
	if err := p.Kill(); err != nil {
		return err
	}
	if err := p.cleaner.closeAndWait(); err != nil {
		return fmt.Errorf("delete %s: %w", p.dir, err)
	}
	return nil
}

// openTerminal is os.Pipe with a pseudo-terminal, which interactive mode requires. Otherwise the engine aborts on any failed connection,
// such as a wrong password or a truncated insert: https://github.com/ClickHouse/ClickHouse/issues/115666
func openTerminal() (r, w *os.File, err error) {
	w, r, err = pty.Open()
	return r, w, err
}
