package auth

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/config"
)

func settingsOf(text string) map[string]string {
	settings := map[string]string{}
	for setting := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(setting, "=")
		settings[key] = value
	}
	return settings
}

func TestASlipInTheSettingsIsAnError(t *testing.T) {
	const ann = "principals=ann principals.ann.password=p "
	for text, want := range map[string]string{
		"class=a.BasicAuthAccessControlFactory":         "at least one user",
		ann + "class=a.ZkBasicAuthAccessControlFactory": "only BasicAuth",
		"principals=ann":                         "principals.ann.password must be set",
		"principals.ann.password=p":              "listed in principals",
		ann + "principals.ann.table=t":           "principals.ann.table is not",
		ann + "principals.ann.permissions=WRITE": `not "WRITE"`,
	} {
		if _, _, err := Load(config.Serving{BrokerAccess: settingsOf(text)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestOneRolesUsersGuardTheOther(t *testing.T) {
	broker, controller, err := Load(config.Serving{ControllerAccess: settingsOf("principals=ann principals.ann.password=p:q principals.ann.tables=")})
	if err != nil || broker != controller || !broker.Enabled() {
		t.Fatal(broker, controller, err)
	}
	if user, err := broker.Authenticate("ann", "p:q"); err != nil || user.Sees("t") || user.Unrestricted() {
		t.Errorf("an empty list of tables gave %+v, %v", user, err)
	}
	if broker, _, err = Load(config.Serving{BrokerAccess: settingsOf("class=a.AllowAllAccessControlFactory")}); err != nil || broker.Enabled() {
		t.Error(broker, err)
	}
}

func TestFiles(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	if err := os.MkdirAll(filepath.Join("data", "db"), 0o700); err != nil {
		t.Fatal(err)
	}
	files := Files{Allowed: []string{root, "s3://bucket/open"}, Private: []string{"", filepath.Join("data", "db")}}
	for path, allowed := range map[string]bool{
		"a.csv": true, "{a,b{1,2}}/x": true, "{x,..}/a": false,
		"new/**/*.csv": true, "data/db2/a..b": true, "s3://bucket/open/*": true,
		"data/db/a": false, "data/db": false, "data": false, "": false, "-": false, "~/a": false, "data/../a.csv": false,
		"s3://bucket/open2/a": false, "s3://bucket/open*": false, "s3://bucket/open/../a": false, "s3://other/open/a": false,
	} {
		if err := files.Check(path); (err == nil) != allowed {
			t.Errorf("%q: got %v", path, err)
		}
	}
}
