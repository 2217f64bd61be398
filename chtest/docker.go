package chtest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

const (
	dockerImage      = "clickhouse/clickhouse-server:26.7"
	dockerNativePort = "9000/tcp"
	dockerHTTPPort   = "8123/tcp"
)

type dockerServer struct{ container testcontainers.Container }

func startDocker(ctx context.Context, config Config) (*Server, error) {
	if err := pingDocker(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", errUnavailable, err)
	}
	// Ports that Docker assigns would change on restart.
	available, err := findFreePorts(1)
	if err != nil {
		return nil, err
	}
	serverPorts := available[0]
	_, _ = fmt.Fprintf(config.Log, "chtest: starting %s in Docker, which downloads the image on first use\n", dockerImage)
	c, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		ContainerRequest: newContainerRequest(config, serverPorts),
		Started:          true,
	})
	if err != nil {
		return nil, errors.Join(err, testcontainers.TerminateContainer(c))
	}
	return newLocalServer(dockerServer{c}, serverPorts), nil
}

func pingDocker(ctx context.Context) (err error) {
	defer func() {
		// testcontainers panics when it finds no Docker host.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return err
	}
	return provider.Health(ctx) // Health closes the provider
}

func newContainerRequest(config Config, serverPorts portPair) testcontainers.ContainerRequest {
	newConfigFile := func(path, elements string) testcontainers.ContainerFile {
		return testcontainers.ContainerFile{
			Reader:            strings.NewReader("<clickhouse>" + elements + "</clickhouse>"),
			ContainerFilePath: "/etc/clickhouse-server/" + path,
			FileMode:          0o644,
		}
	}
	bindLoopback := func(port int) []network.PortBinding {
		return []network.PortBinding{{HostIP: netip.MustParseAddr(loopback), HostPort: strconv.Itoa(port)}}
	}
	return testcontainers.ContainerRequest{
		Image: dockerImage,
		// The image's user setup would deny access to a default user without a password.
		Env:          map[string]string{"CLICKHOUSE_SKIP_USER_SETUP": "1", "TZ": config.TimeZone},
		ExposedPorts: []string{dockerNativePort, dockerHTTPPort},
		Files: []testcontainers.ContainerFile{
			newConfigFile("config.d/chtest.xml", config.XML),
			newConfigFile("users.d/chtest.xml", "<users>"+config.Users+"</users>"),
		},
		HostConfigModifier: func(host *container.HostConfig) {
			host.PortBindings = network.PortMap{
				network.MustParsePort(dockerNativePort): bindLoopback(serverPorts.native),
				network.MustParsePort(dockerHTTPPort):   bindLoopback(serverPorts.http),
			}
		},
		WaitingFor: wait.ForHTTP("/ping").WithPort(dockerHTTPPort).WithForcedIPv4LocalHost().WithStartupTimeout(startTimeout),
	}
}

func (d dockerServer) start(ctx context.Context) error { return d.container.Start(ctx) }

func (d dockerServer) kill() error {
	return d.container.Stop(context.Background(), new(time.Duration(0)))
}

func (d dockerServer) remove() error {
	return d.container.Terminate(context.Background(), testcontainers.StopTimeout(0))
}
