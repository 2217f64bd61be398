package shards_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMaterializeFailsOnLockedDistributedSetting(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "users.xml") // Config.Users cannot define profiles
	require.NoError(t, os.WriteFile(file, []byte(`<clickhouse><profiles><default><constraints><distributed_product_mode><readonly/></distributed_product_mode>
		</constraints></default></profiles><users><default><password/><profile>default</profile></default></users></clickhouse>`), 0o600))
	cluster, err := chtest.NewCluster(t.Context(), 2, chtest.Config{XML: "<users_config>" + file + "</users_config>"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	e := newClusterEnv(t, cluster, SelectProtocols(t)[0])

	const query = "SELECT 1 AS x"
	_, err = e.Sink.Materialize(e.Context(), chsink.Table{Name: "t"}, query)
	for _, err := range []error{err, e.Sink.CreateView(e.Context(), "v", query)} {
		require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
		require.ErrorContains(e, err, "distributed_product_mode is locked")
	}
	e.ExpectTables()
	require.EqualValues(e, 1, e.onSingleServer().materializeQuery(chsink.Table{Name: "t"}, query).Rows)
}
