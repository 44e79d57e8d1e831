class Scene: ...


def read_scene(model):
    return None
