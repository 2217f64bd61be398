//go:build replicas

package replicaset

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

const (
	clusterVariable = "CHSINK_CLUSTER"
	dsnsVariable    = "CHSINK_CLUSTER_DSNS"
)

func usesExternalCluster() bool { return os.Getenv(dsnsVariable) != "" }

// connectExternal returns the servers of an existing cluster. Its errors omit the DSNs, which may contain passwords.
func connectExternal(cluster, dsns string) (*Servers, error) {
	s := &Servers{isExternal: true}
	for pair := range slices.Chunk(strings.Fields(dsns), 2) {
		native, nativeErr := url.Parse(pair[0])
		http, httpErr := url.Parse(pair[len(pair)-1])
		if nativeErr != nil || httpErr != nil || strings.HasPrefix(native.Scheme, "http") || !strings.HasPrefix(http.Scheme, "http") {
			return nil, fmt.Errorf("%s must have a native DSN and then an HTTP DSN for node %d", dsnsVariable, len(s.all))
		}
		s.all = append(s.all, &server{native: *native, http: *http})
	}
	if s.all == nil {
		return nil, fmt.Errorf("%s has no DSN", dsnsVariable)
	}
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	members, err := s.all[0].openDatabase("").Rows(ctx, "SELECT shard_num - 1, replica_num - 1 FROM system.clusters WHERE cluster = "+sqltext.QuoteLiteral(cluster)+" ORDER BY ALL")
	if err != nil {
		return nil, err
	}
	if len(members) != len(s.all) {
		return nil, fmt.Errorf("%s=%q has %d nodes in system.clusters, but %s has %d", clusterVariable, cluster, len(members), dsnsVariable, len(s.all))
	}
	for i, member := range members {
		s.all[i].shard, s.all[i].replica = member[0].(int), member[1].(int)
	}
	s.clusterNames = map[Setup]string{ReplicatedTables: cluster}
	if s.all[len(s.all)-1].shard > 0 {
		s.clusterNames = map[Setup]string{ShardedTables: cluster}
	}
	return s, nil
}
