//go:build replicas

package replicaset

import (
	"html"
	"net/http"
	"strings"
)

// userPassword is the password of the users in Config.Grants.
const userPassword = "secret"

// formatUsers returns the content of <users>. The engine has no storage for CREATE USER.
func (c Config) formatUsers() string {
	login := "<password></password>"
	if c.Password != "" {
		login = "<http_authentication><server>test</server><scheme>basic</scheme></http_authentication>"
	}
	const profile = "<profile>default</profile>"
	users := c.Users + formatElement("default", login+profile+"<access_management>1</access_management><named_collection_control>1</named_collection_control>")
	for name, grants := range c.Grants {
		var queries string
		for _, grant := range grants {
			queries += formatElement("query", "GRANT "+html.EscapeString(strings.ReplaceAll(grant, "{database}", databasePrefix+"*")))
		}
		users += formatElement(name, formatElement("password", userPassword)+profile+formatElement("grants", queries))
	}
	return users
}

// formatLoginServer returns the configuration of the handler at port. The timeouts allow for a loaded machine.
func formatLoginServer(port int) string {
	return formatElement("http_authentication_servers", formatElement("test", formatElement("uri", "http://"+formatAddress(port)+"/")+
		"<connection_timeout_ms>30000</connection_timeout_ms><receive_timeout_ms>30000</receive_timeout_ms>"))
}

// newLoginHandler verifies the password of the user default for s. The engine logs itself in as that user without a password,
// so the password cannot be in its configuration, and is not required while s starts.
func newLoginHandler(s *server, expected string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != expected && !s.isStarting.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}
