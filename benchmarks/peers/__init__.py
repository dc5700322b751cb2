"""segcrf's presets beside CRFsuite: accuracy, speed, training time and memory."""
