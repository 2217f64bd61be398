//go:build linux || darwin

package chdb

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

const (
	roleVariable = "CHTEST_CHILD_ROLE"
	roleCleaner  = "cleaner"
)

func init() {
	runIfRole(roleCleaner, func(args []string) error {
		waitForParent()
		return os.RemoveAll(args[0])
	})
}

// ServeRole calls run and exits if [Process.Start] started this binary with role. Call ServeRole from init.
func ServeRole(role string, run func(args []string) error) {
	runIfRole(role, func(args []string) error {
		go func() {
			waitForParent()
			// The engine's own shutdown would wait for running queries.
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}()
		return run(args)
	})
}

// runIfRole calls run and exits, before main or any test runs, if spawnChild started this process with role.
func runIfRole(role string, run func(args []string) error) {
	if os.Getenv(roleVariable) != role || len(os.Args) < 2 {
		return
	}
	// os.Exit would run the hooks of coverage and of the race detector, which sleeps for a second.
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func waitForParent() {
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// childProcess is a copy of this binary that runs until its stdin closes.
type childProcess struct {
	cmd   *exec.Cmd
	stdin *os.File
}

func spawnChild(role string, args []string, openStdin func() (r, w *os.File, err error), configure func(*exec.Cmd)) (*childProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	childEnd, stdin, err := openStdin()
	if err != nil {
		return nil, err
	}
	defer func() { _ = childEnd.Close() }()
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	cmd.Stdin = childEnd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	configure(cmd)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	return &childProcess{cmd: cmd, stdin: stdin}, nil
}

func (c *childProcess) closeAndWait() error {
	return errors.Join(c.stdin.Close(), c.cmd.Wait())
}
