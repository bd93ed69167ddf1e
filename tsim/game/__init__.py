"""The race: its flow, pace notes, ghosts and replays."""
