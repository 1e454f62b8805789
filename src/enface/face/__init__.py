"""From pictures to a face's pose, shape, views and lips, and the voice that those lips say."""
