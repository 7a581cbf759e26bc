"""Shadow mode: another scheduler's decisions beside Berth's."""
