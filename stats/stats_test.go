package stats

import (
	"fmt"
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	defer clear(providers)
	provider := func(map[string]string) (Store, error) { return nil, nil }
	Register("One", provider)
	Register("two", provider)
	if _, err := Lookup("ONE"); err != nil {
		t.Error(err)
	}
	if _, err := Lookup("three"); err == nil || !strings.HasSuffix(err.Error(), `"three"; the stores are one, two`) {
		t.Errorf("an unknown name: %v", err)
	}
	for name, want := range map[string]string{"oNe": `two stores are registered as "one"`, "": "needs a name"} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("registering %q: %s", name, got)
				}
			}()
			Register(name, provider)
		}()
	}
}
