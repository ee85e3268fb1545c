package controllerapi_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
)

func TestDiscovery(t *testing.T) {
	n := start(t)
	n.create(schemaOf("t", "a INT"), configOf("t"))
	n.local("CREATE VIEW v AS SELECT 1")
	port := n.broker[strings.LastIndex(n.broker, ":")+1:]
	brokers := fmt.Sprintf(`[{"instanceName":"Broker_127.0.0.1_%s","host":"127.0.0.1","port":%[1]s,"grpcPort":-1}]`, port)
	n.call("GET /v2/brokers/tables?state=ONLINE").is(`{"t":` + brokers + `,"v":` + brokers + `}`)
	n.call("GET /v2/brokers/tables?state=OFFLINE").is(`{"t":[],"v":[]}`)
	n.call("GET /tables/livebrokers").is(`{"t_OFFLINE":` + brokers + `,"v_OFFLINE":` + brokers + `}`)
	n.call("GET /v2/brokers/tables/t_OFFLINE").is(brokers)
	n.call("GET /v2/brokers/tables/none").want(404)
	n.call("GET /v2/brokers/tenants/DefaultTenant?state=ONLINE").is(brokers)
	n.call("GET /health").is("OK")
	n.call("POST /tables/t/rebalance").want(404, "no route")
	n.header.Set("Database", "default")
	n.call("GET /tables").is(`{"tables":["t"]}`)
	n.header.Set("Database", "other")
	n.call("DELETE /tables/t").want(404, "database")
}

func TestQueriesAreRelayed(t *testing.T) {
	n := start(t)
	n.call("POST /sql", `{"sql":"SELECT 7 / 2"}`).want(200, `"rows":[[3]]`)
	n.call("GET /sql?sql="+url.QueryEscape("SELECT * FROM none")).want(200, `"errorCode":190`)
	n.call("POST /sql", `{`).want(400)
	n.call("GET /queries").is(`{"spillway":{}}`)
	n.call("DELETE /query/spillway/999").want(404)
	n.call("DELETE /query/other/1").want(404, "no broker")
	n.call("DELETE /query/spillway/mine").want(400)
	for _, route := range []string{"/query/spillway/ID", "/clientQuery/mine", "/clientQuery/spillway/mine"} {
		ended := make(chan reply, 1)
		go func() {
			defer close(ended)
			ended <- n.call("POST /sql", `{"sql":"SELECT sum(i % 7) FROM range(1000000000000) t(i)","queryOptions":"clientQueryId=mine;timeoutMs=60000"}`)
		}()
		expect.Eventually(t, "the query cancelled", func() bool {
			var running map[string]map[string]string
			n.call("GET /queries").decode(&running)
			for id := range running["spillway"] {
				return n.call("DELETE "+strings.Replace(route, "ID", id, 1)).status == http.StatusOK
			}
			return false
		})
		(<-ended).want(200, `"errorCode":503`)
	}
}

func TestPermissions(t *testing.T) {
	var settings []string
	for _, setting := range []string{
		"=admin,READ,CREATE,UPDATE,DELETE,narrow", ".admin.password=p", ".narrow.password=p", ".narrow.tables=mine",
		".READ.password=p", ".CREATE.password=p", ".UPDATE.password=p", ".DELETE.password=p",
		".READ.permissions=READ", ".CREATE.permissions=CREATE", ".UPDATE.permissions=UPDATE", ".DELETE.permissions=DELETE",
	} {
		settings = append(settings, "controller.admin.access.control.principals"+setting)
	}
	n := start(t, settings...)
	as := func(user, password string) *node {
		n.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
		return n
	}
	n.call("GET /health").is("OK")
	n.call("GET /tables").want(401)
	as("admin", "p").create(schemaOf("mine", "a INT"), configOf("mine"))
	schema, config := schemaOf("t", "a INT"), configOf("t")
	for _, step := range [][3]string{
		{"READ", "POST /schemas/validate", schema},
		{"CREATE", "POST /schemas", schema},
		{"READ", "POST /tables/validate", config},
		{"CREATE", "POST /tables", config},
		{"UPDATE", "PUT /schemas/t", schema},
		{"UPDATE", "PUT /tables/t_OFFLINE", config},
		{"CREATE", "POST /ingestFromFile?" + batch("T", "csv"), "a\n1\n"},
		{"READ", "GET /schemas/t"},
		{"READ", "GET /tables/t_OFFLINE"},
		{"READ", "GET /tables/default.t/schema"},
		{"READ", "GET /segments/t"},
		{"READ", "GET /v2/brokers/tables/t"},
		{"READ", "POST /sql", `{"sql":"SELECT * FROM t"}`},
		{"DELETE", "DELETE /segments/t"},
		{"DELETE", "DELETE /tables/t"},
		{"DELETE", "DELETE /schemas/t"},
	} {
		as("admin", "wrong").call(step[1], step[2]).want(401)
		for _, user := range []string{"narrow", "READ", "CREATE", "UPDATE", "DELETE"} {
			if user == step[0] {
				continue
			}
			if r := as(user, "p").call(step[1], step[2]); r.status != http.StatusForbidden {
				t.Errorf("%s by %s gave %d: %s", step[1], user, r.status, r.body)
			}
		}
		as(step[0], "p").call(step[1], step[2]).want(200)
	}
	as("admin", "p").create(schema, config)
	as("CREATE", "p").call("POST /schemas", schemaOf("t", "a INT", "b INT")).want(403, "UPDATE")
	as("READ", "p").call("POST /ingestFromURI?"+batch("t", "csv")).want(403, "CREATE")
	as("narrow", "p").call("GET /tables").is(`{"tables":["mine"]}`)
	n.call("GET /schemas").is(`["mine"]`)
	var byTable map[string]any
	if n.call("GET /v2/brokers/tables").decode(&byTable); len(byTable) != 1 || byTable["mine"] == nil {
		t.Errorf("discovery shows %v", byTable)
	}
}

func TestForeignPagesAreRefused(t *testing.T) {
	n := start(t)
	n.create(schemaOf("t", "a INT"), configOf("t"))
	n.header.Set("Origin", "https://elsewhere.example")
	n.ingest("t", "csv", "a\n1\n").want(403, "another origin")
	n.postForm("/schemas", schemaOf("u", "a INT")).want(403)
	n.call("POST /sql", `{"sql":"DROP TABLE t"}`).want(403)
	n.header.Set("Origin", n.controller)
	n.call("GET /schemas").is(`["t"]`)
	n.call("GET /segments/t").is(`[{"OFFLINE":[]}]`)
}
