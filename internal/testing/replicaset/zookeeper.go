//go:build replicas

package replicaset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/chdb"
)

const zooKeeperJar = "/usr/share/java/zookeeper.jar"

// startZooKeeper starts a standalone ZooKeeper, and waits until it serves requests.
func startZooKeeper(port int) (*chdb.Process, error) {
	java, javaErr := exec.LookPath("java")
	_, jarErr := os.Stat(zooKeeperJar)
	if err := errors.Join(javaErr, jarErr); err != nil {
		return nil, fmt.Errorf("ZooKeeper is not installed; run `apt-get install zookeeper`: %w", err)
	}
	process, err := chdb.NewProcess(chdb.Config{})
	if err != nil {
		return nil, err
	}
	if _, err = process.Start(context.Background(), roleZooKeeper, []string{java, strconv.Itoa(port)}); err == nil {
		err = retryUntilSuccess(func() error { return checkZooKeeper(port) })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start ZooKeeper: %w", err), process.Remove())
	}
	return process, nil
}

// checkZooKeeper sends the status command, because ZooKeeper accepts connections before it accepts sessions.
func checkZooKeeper(port int) error {
	conn, err := net.Dial("tcp", formatAddress(port))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, "srvr") // the read reports a failure
	if status, err := io.ReadAll(conn); !strings.Contains(string(status), "Mode: standalone") {
		return errors.Join(fmt.Errorf("the status is %q", status), err)
	}
	return nil
}
