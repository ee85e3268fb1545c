package fault

import "testing"

func TestNearest(t *testing.T) {
	candidates := []string{"x", "id", "FROM", "names", "Name", "temperature"}
	for name, want := range map[string]string{
		"form": "FROM", "NAME": "Name", "nme": "Name", "di": "id", "tempratrue": "temperature",
		"y": "", "": "", "city": "", "temp_max": "",
	} {
		if got, ok := Nearest(name, candidates); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", name, got, ok, want)
		}
	}
}

func TestDidYouMean(t *testing.T) {
	if got, want := DidYouMean("cuont", []string{"count"}), `; did you mean "count"?`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := DidYouMean("cuont", nil); got != "" {
		t.Errorf("got %q with no candidates", got)
	}
}
