package transport

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCheckReplicatedStagingRequiresPatchLevel(t *testing.T) {
	for version, isSafe := range map[string]bool{
		"25.8.14.17": false, "25.8.15.35": true, "25.9.7.56": false, "25.10.4.1": false, "25.10.5.1": true, "25.12.3.9": false, "25.12.10.1": true, "26.1.1.1": true,
	} {
		for _, cloudMode := range []string{"0", "1"} {
			settings := `[["cloud_mode","` + cloudMode + `","0","",""],["` + tokenSetting + `","id","0","",""]]`
			server, err := parseServerInfo(Rows{{version, "UTC", "id", settings, "{}"}}, "id")
			require.NoError(t, err)
			require.Equal(t, isSafe || cloudMode == "1", server.CheckReplicatedStaging() == nil, "version %s, cloud_mode %s", version, cloudMode)
		}
	}
}
