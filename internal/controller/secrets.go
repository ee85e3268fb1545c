package controller

import (
	"maps"
	"slices"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/lazy"
)

// mask stands for a secret in a config that is shown. Sent back, it means the one that is stored.
const mask = "*****"

// secretSetting also matches settings that only Pinot uses, since a config that was made for it may have them.
var secretSetting = lazy.Regexp(`(?i)password|secret|jaas|keystore\.key$|user\.info|token$|access\.?key|credentials?$`)

// destination lists the settings that decide who is shown a stream's secrets.
var destination = []string{
	"broker.list", "bootstrap.servers", "security.protocol", "sasl.mechanism", "ssl.truststore.location", "ssl.truststore.certificates",
}

// connections returns the maps of settings in which secrets may be, by what they are for.
func (c *tableConfig) connections() map[string][]node {
	root := node{reading: &reading{Report: newReport()}, value: c.root.value} // What is malformed is reported elsewhere.
	ingestion, tasks := root.get("ingestionConfig"), root.get("task").get("taskTypeConfigsMap")
	streams := ingestion.get("streamIngestionConfig").get("streamConfigMaps").items()
	if old := root.get("tableIndexConfig").get("streamConfigs"); !blank(old.value) {
		streams = append(streams, old)
	}
	all := map[string][]node{"stream": streams, "batch": ingestion.get("batchIngestionConfig").get("batchConfigMaps").items()}
	for _, task := range tasks.keys() {
		all["task "+task] = []node{tasks.get(task)}
	}
	return all
}

// shown returns the config's JSON with its secrets masked. They are gone from c too.
func (c *tableConfig) shown() []byte {
	for _, list := range c.connections() {
		for _, settings := range list {
			for key, value := range settings.object() {
				if secretSetting().MatchString(key) && !blank(value) {
					settings.object()[key] = mask
				}
			}
		}
	}
	return c.encode()
}

// unmask replaces each mask by the secret that a table has stored. table may be nil.
func (c *tableConfig) unmask(table *catalog.Relation) error {
	var stored map[string][]node
	if table != nil {
		if before, err := configOf(table); err == nil {
			stored = before.connections()
		}
	}
	sent := c.connections()
	for _, purpose := range slices.Sorted(maps.Keys(sent)) {
		for i, settings := range sent[purpose] {
			before := node{reading: settings.reading}
			if i < len(stored[purpose]) {
				before = stored[purpose][i]
			}
			if err := (streamSettings{settings}).unmask(streamSettings{before}); err != nil {
				return err
			}
		}
	}
	return nil
}

// unmask keeps a secret only for the same destination, or else whoever may change a table could have it sent to them.
func (s streamSettings) unmask(before streamSettings) error {
	moved := slices.IndexFunc(destination, func(name string) bool { return s.setting(name).text() != before.setting(name).text() })
	for _, key := range s.keys() {
		n := s.get(key)
		if n.value != mask || !secretSetting().MatchString(key) {
			continue
		}
		secret := before.get(key).value
		if secret == nil {
			secret = before.setting(bareSetting(key)).value
		}
		switch {
		case secret == nil:
			return invalid("%.200s is masked, and the table has no such secret to keep; give its value", n.path)
		case moved >= 0:
			return invalid("%.200s is masked, and must be given again because %s has changed", n.path, destination[moved])
		}
		s.object()[key] = secret
	}
	return nil
}
