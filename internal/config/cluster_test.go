package config

import "testing"

func TestAnAdvertisedAddressMustBeOneThatCanBeDialled(t *testing.T) {
	for address, ok := range map[string]bool{
		"10.0.0.5": true, "10.0.0.5:7264": true, "fd00::5": true, "[fd00::5]:7264": true, "Sandlot-0.internal": true,
		"0.0.0.0": false, "[::]:7264": false, ":7264": false, "host:0": false, "host:": false, "http://host": false, "ho st": false,
	} {
		c := defaultCluster()
		if c.Advertise = address; (c.validate() == nil) != ok {
			t.Errorf("%q gave %v", address, c.validate())
		}
	}
}
