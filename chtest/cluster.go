package chtest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chsink/chsink/internal/chdb"
)

// Cluster is a set of private servers that are configured as the shards of one cluster, with one replica each.
// They have no Keeper, so ON CLUSTER and replicated tables do not work.
type Cluster struct {
	Name   string // the name in system.clusters
	Shards []*Server
}

// NewCluster starts one server for each shard, as [NewServer] does. It requires the embedded backend.
func NewCluster(ctx context.Context, shards int, config Config) (*Cluster, error) {
	if shards < 1 {
		return nil, fmt.Errorf("chtest: shards is %d; a cluster has at least one shard", shards)
	}
	available, err := findFreePorts(shards)
	if err != nil {
		return nil, fmt.Errorf("chtest: %w", err)
	}
	c := &Cluster{Name: "chtest"}
	var members strings.Builder
	for _, serverPorts := range available {
		fmt.Fprintf(&members, "<shard><replica><host>%s</host><port>%d</port></replica></shard>", loopback, serverPorts.native)
	}
	config.XML += fmt.Sprintf("<remote_servers><%s>%s</%[1]s></remote_servers>", c.Name, members.String())
	config.profile = chdb.NoFsyncProfile
	for _, serverPorts := range available {
		config.ports = serverPorts
		server, err := startFirstAvailable(ctx, config, embeddedBackend)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.Shards = append(c.Shards, server)
	}
	return c, nil
}

// Close closes every server.
func (c *Cluster) Close() (err error) {
	for _, server := range c.Shards {
		err = errors.Join(err, server.Close())
	}
	return err
}
