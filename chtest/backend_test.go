package chtest

import (
	"context"
	"errors"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/stretchr/testify/require"
)

func TestStartFirstAvailableOrder(t *testing.T) {
	errStart := errors.New("start failed")
	for name, c := range map[string]struct {
		forced   string
		outcomes [3]error
		tried    []string
		message  []string
	}{
		"first available": {tried: []string{"dsn"}},
		"falls through":   {outcomes: [3]error{errUnavailable, errUnavailable}, tried: []string{"dsn", "embedded", "docker"}},
		"other error is fatal": {
			outcomes: [3]error{errUnavailable, errStart}, tried: []string{"dsn", "embedded"}, message: []string{"embedded: start failed"},
		},
		"none": {
			outcomes: [3]error{errUnavailable, errUnavailable, errUnavailable},
			tried:    []string{"dsn", "embedded", "docker"},
			message:  []string{"set CHTEST_DSN", "install Node.js", "CHDB_LIB_PATH", "install and start Docker"},
		},
		"forced": {forced: "docker", tried: []string{"docker"}},
		"forced and missing": {
			forced: "embedded", outcomes: [3]error{1: errUnavailable}, tried: []string{"embedded"}, message: []string{"install Node.js"},
		},
		"unknown": {forced: "podman", message: []string{`"podman"`, "dsn, embedded or docker"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CHTEST_BACKEND", c.forced)
			var tried []string
			backends := []backend{dsnBackend, embeddedBackend, dockerBackend}
			for i := range backends {
				backends[i].start = func(context.Context, Config) (*Server, error) {
					tried = append(tried, backends[i].name)
					return &Server{}, c.outcomes[i]
				}
			}
			_, err := startFirstAvailable(t.Context(), Config{}, backends...)
			require.Equal(t, c.tried, tried)
			require.Equal(t, c.message == nil, err == nil, err)
			for _, part := range c.message {
				require.ErrorContains(t, err, part)
			}
		})
	}
}

func TestNewServerForcedDSNError(t *testing.T) {
	t.Setenv("CHTEST_BACKEND", "dsn")
	_, err := NewServer(t.Context(), Config{})
	require.ErrorContains(t, err, "cannot provide a private server")
}

func TestNewContainerRequestBindsLoopbackOnly(t *testing.T) {
	available, err := findFreePorts(1)
	require.NoError(t, err)
	serverPorts := available[0]
	require.NotEqual(t, serverPorts.native, serverPorts.http)

	request := newContainerRequest(Config{}, serverPorts)
	var host container.HostConfig
	request.HostConfigModifier(&host)
	require.Len(t, host.PortBindings, len(request.ExposedPorts))
	for _, bindings := range host.PortBindings {
		require.Len(t, bindings, 1)
		require.True(t, bindings[0].HostIP.IsLoopback())
	}
}
